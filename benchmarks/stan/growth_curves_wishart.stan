// Each lamb's line is held by its level at the mean age. The likelihood needs only the least-squares lines.
data {
  int N, T;
  vector[T] age;
  matrix[N, T] weight;
  vector[2] m0;
  matrix[2, 2] P0, R;
}
transformed data {
  vector[T] x = age - mean(age);
  vector[N] level = weight * ones_vector(T) / T;
  vector[N] slope = weight * x / dot_self(x);
  real residual = sum(square(weight - rep_matrix(level, T) - slope * x'));
  matrix[2, 2] scale = cholesky_decompose(inverse(R));
}
parameters {
  vector<offset=level>[N] a;
  vector<offset=slope>[N] b;
  vector[2] mu_b;
  cholesky_factor_cov[2] L;
  real<lower=0> tau;
}
model {
  mu_b ~ multi_normal_prec(m0, P0);
  L ~ wishart_cholesky(3, scale);
  tau ~ gamma(0.001, 0.001);
  to_vector(append_col(a - mean(age) * b - mu_b[1], b - mu_b[2]) * L) ~ std_normal();
  target += N * sum(log(diagonal(L)));
  target += 0.5 * (N * T * log(tau) - tau * (residual + T * dot_self(a - level) + dot_self(x) * dot_self(b - slope)));
}
generated quantities {
  matrix[2, 2] Sigma = chol2inv(L);
  real sigma = inv_sqrt(tau);
}
