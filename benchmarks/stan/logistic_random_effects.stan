// The trays' effects are non-centred, and the design is orthogonalised.
data {
  int N;
  vector[N] shade, water;
  array[N] int planted, alive;
}
transformed data {
  matrix[N, 4] X = append_col(append_col(ones_vector(N), shade), append_col(water, shade .* water));
  matrix[N, 4] Q = qr_thin_Q(X);
  matrix[4, 4] back = inverse(qr_thin_R(X));
}
parameters {
  vector[4] whitened;
  real<lower=0, upper=10> sigma;
  vector[N] z;
}
transformed parameters {
  vector[4] beta = back * whitened;
}
model {
  beta ~ normal(0, sqrt(1000));
  z ~ std_normal();
  alive ~ binomial_logit_glm(planted, Q, sigma * z, whitened);
}
