// The censored times are integrated out, and the likelihood is vectorised.
data {
  int N;
  vector[N] treated, age, t, t_cen, censored;
}
transformed data {
  vector[N] log_t = log(censored .* t_cen + (1 - censored) .* t);
  matrix[N, 4] X = append_col(append_col(ones_vector(N), treated), append_col(age, log_t));
  row_vector[4] totals = (1 - censored)' * X;
}
parameters {
  vector[3] beta;
  real<lower=0> shape;
}
model {
  vector[4] both = append_row(beta, shape);
  beta ~ normal(0, sqrt(1000));
  shape ~ exponential(0.1);
  target += totals[1] * log(shape) + totals * both - sum(exp(X * both));
}
