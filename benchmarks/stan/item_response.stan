// Each item is a logistic regression on the abilities.
data {
  int N, J;
  array[N, J] int Y;
}
transformed data {
  array[J, N] int answers;
  for (j in 1:J) answers[j] = Y[:, j];
}
parameters {
  matrix[N, 1] theta;
  vector<lower=0>[J] a;
  vector[J] b;
}
model {
  to_vector(theta) ~ std_normal();
  a ~ lognormal(0, 0.5);
  b ~ normal(0, 2);
  for (j in 1:J) answers[j] ~ bernoulli_logit_glm(theta, -a[j] * b[j], a[j:j]);
}
