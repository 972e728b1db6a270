// The counts are summed out by the forward algorithm, for all sites at once, up to 20 above the largest count seen.
data {
  int nsite, nvisit, nyear;
  array[nsite, nvisit, nyear] int y;
}
transformed data {
  int K = max(to_array_1d(y)) + 21;
  int detections = sum(to_array_1d(y));
  row_vector[K] n = linspaced_row_vector(K, 0, K - 1);
  row_vector[K] log_factorial = lgamma(n + 1);
  array[nyear] matrix[nsite, K] ways;
  for (t in 1:nyear) for (i in 1:nsite) for (k in 1:K) {
    ways[t, i, k] = k > max(y[i, :, t]) ? exp(sum(lchoose(k - 1, y[i, :, t]))) : 0;
  }
  array[K * K] int lag;
  for (k in 1:K) for (j in 1:K) lag[(k - 1) * K + j] = k >= j ? k - j + 1 : K + 1;
}
parameters {
  real<lower=0, upper=30> lambda;
  real<lower=0, upper=1> phi, p;
  real<lower=0, upper=3> gamma;
}
model {
  // Each animal leaves itself and its recruits, so a row of transitions is the row above convolved with those.
  row_vector[K] leaves = exp(n * log(gamma) - gamma - log_factorial) .* (1 - phi + n * (phi / gamma));
  matrix[K, K] one_more = to_matrix(append_col(leaves, 0)[lag], K, K);
  row_vector[K] missed = exp(n * (nvisit * log1m(p)));
  row_vector[K] next = one_hot_row_vector(K, 1);
  matrix[K, K] transition;
  for (k in 1:K) {
    transition[k] = next .* missed;
    next = next * one_more;
  }
  matrix[nsite, K] forward = diag_post_multiply(ways[1], exp(n * log(lambda) - lambda - log_factorial) .* missed);
  for (t in 2:nyear) forward = (forward * transition) .* ways[t];
  target += sum(log(forward * ones_vector(K))) + detections * logit(p);
}
