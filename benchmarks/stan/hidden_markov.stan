// The states are summed out by Stan's own forward algorithm.
data {
  int n, K;
  row_vector[n] y;
  vector[K] start;
}
transformed data {
  matrix[2, n] design = append_row(y, ones_row_vector(n));
  real squares = dot_self(y);
}
parameters {
  real lowest;
  vector<lower=0, upper=10>[K - 1] gap;
  real<lower=0, upper=10> sigma;
  row_stochastic_matrix[K, K] P;
}
transformed parameters {
  vector[K] mu = cumulative_sum(append_row(lowest, gap));
}
model {
  lowest ~ normal(0, 10);
  target += hmm_marginal(append_col(mu, -0.5 * square(mu)) / square(sigma) * design, P, start);
  target += -n * log(sigma) - 0.5 * squares / square(sigma);
}
