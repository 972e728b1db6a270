// The labels are summed out, and the components' log densities are one matrix product.
data {
  int N, K;
  vector[K] alpha;
  vector[N] y;
}
transformed data {
  matrix[N, 3] powers = append_col(ones_vector(N), append_col(y, square(y)));
}
parameters {
  ordered[K] mu;
  vector<lower=0>[K] tau;
  simplex[K] w;
}
model {
  matrix[K, 3] terms = append_col(0.5 * (log(tau) - tau .* square(mu)), append_col(tau .* mu, -0.5 * tau));
  mu ~ normal(0, sqrt(1000));
  tau ~ gamma(1, 1);
  w ~ dirichlet(alpha);
  target += sum(log(exp(powers * terms') * w));
}
generated quantities {
  vector[K] sigma = inv_sqrt(tau);
}
