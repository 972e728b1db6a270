// The covariates are centred and whitened, and the hospitals' intercepts are centred on their mean.
data {
  int N, K, H;
  matrix[N, K] X;
  array[N] int hospital, y;
}
transformed data {
  row_vector[K] means = ones_row_vector(N) * X / N;
  matrix[N, K] Z = X - rep_matrix(means, N);
  matrix[K, K] back = inverse(cholesky_decompose(crossprod(Z) / H))';
  Z = Z * back;
}
parameters {
  real centre;
  vector[K] whitened;
  real<lower=0, upper=10> sigma;
  vector[H] intercept;
}
transformed parameters {
  vector[K] beta = back * whitened;
  real alpha = centre - means * beta;
}
model {
  alpha ~ normal(0, 10);
  beta ~ normal(0, 10);
  intercept ~ normal(centre, sigma);
  y ~ bernoulli_logit_glm(Z, intercept[hospital], whitened);
}
