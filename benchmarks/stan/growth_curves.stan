// Centred, since each lamb's line is well determined. The likelihood needs only each lamb's least-squares line.
data {
  int N, T;
  vector[T] age;
  matrix[N, T] weight;
}
transformed data {
  vector[T] x = age - mean(age);
  vector[N] level = weight * ones_vector(T) / T;
  vector[N] slope = weight * x / dot_self(x);
  real residual = sum(square(weight - rep_matrix(level, T) - slope * x'));
}
parameters {
  vector<offset=level>[N] a;
  vector<offset=slope>[N] b;
  real mu_a, mu_b;
  real<lower=0> tau, tau_a, tau_b;
}
transformed parameters {
  real sigma = inv_sqrt(tau), sd_a = inv_sqrt(tau_a), sd_b = inv_sqrt(tau_b);
}
model {
  [mu_a, mu_b] ~ normal(0, 1000);
  [tau, tau_a, tau_b] ~ gamma(0.001, 0.001);
  a ~ normal(mu_a, sd_a);
  b ~ normal(mu_b, sd_b);
  target += 0.5 * (N * T * log(tau) - tau * (residual + T * dot_self(a - level) + dot_self(x) * dot_self(b - slope)));
}
