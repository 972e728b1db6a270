// Presence is summed out. Sites with a detection are two logistic regressions, and the others are vectorised.
data {
  int M, J;
  vector[M] elevation, forest;
  matrix[M, J] wind;
  array[M, J] int y;
}
transformed data {
  array[M] int detected;
  for (i in 1:M) detected[i] = max(y[i]);
  int S = sum(detected);
  array[M] int order = sort_indices_desc(detected);
  matrix[M, 3] X = append_col(ones_vector(M), append_col(elevation, forest))[order];
  matrix[S, 3] X_seen = X[1:S];
  matrix[M - S, 3] X_unseen = X[(S + 1):M];
  matrix[S * J, 1] wind_seen = to_matrix(to_vector(wind[order[1:S]]'));
  matrix[M - S, J] wind_unseen = wind[order[(S + 1):M]];
  array[S * J] int y_seen = to_array_1d(y[order[1:S]]);
}
parameters {
  vector[2] alpha;
  vector[3] beta;
}
model {
  vector[M - S] logit_psi = X_unseen * beta;
  vector[M - S] log_missed = -log1p_exp(alpha[1] + alpha[2] * wind_unseen) * ones_vector(J);
  alpha ~ normal(0, sqrt(10));
  beta ~ normal(0, sqrt(10));
  1 ~ bernoulli_logit_glm(X_seen, 0, beta);
  y_seen ~ bernoulli_logit_glm(wind_seen, alpha[1], alpha[2:2]);
  target += sum(log1p_exp(logit_psi + log_missed)) - sum(log1p_exp(logit_psi));
}
