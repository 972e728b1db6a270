// Vectorised over the pupils.
data {
  int N, J;
  matrix[N, J] Y;
}
transformed data {
  array[J] vector[N] wrong, sign;
  for (j in 1:J) {
    wrong[j] = 1 - Y[:, j];
    sign[j] = 2 * Y[:, j] - 1;
  }
}
parameters {
  vector[N] theta;
  vector<lower=0>[J] a;
  vector[J] b;
  vector<lower=0, upper=1>[J] guess;
}
model {
  theta ~ std_normal();
  a ~ lognormal(0, 0.5);
  b ~ normal(0, 2);
  guess ~ beta(5, 17);
  for (j in 1:J) {
    vector[N] right = fma(1 - guess[j], inv_logit(fma(a[j], theta, -a[j] * b[j])), guess[j]);
    target += sum(log(fma(sign[j], right, wrong[j])));
  }
}
