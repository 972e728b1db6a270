// Vectorised, with only the observed category's probability worked out.
data {
  int N, K, P, R;
  matrix[N, P] x;
  array[N] int rater, y;
}
transformed data {
  array[N] int above;
  for (i in 1:N) above[i] = y[i] + 1;
}
parameters {
  ordered[K - 1] cut;
  vector[P] b;
  vector[R] u;
  real<lower=0, upper=10> sd_rater;
}
model {
  vector[N] mu = x * b + u[rater];
  vector[K + 1] edges = append_row(-50, append_row(cut, 50));
  cut[1] ~ normal(0, 10);
  cut[K - 1] - cut[1] ~ exponential(0.1);
  b ~ normal(0, 10);
  u ~ normal(0, sd_rater);
  target += sum(log(Phi(edges[above] - mu) - Phi(edges[y] - mu)));
}
