// Each N is summed out, up to 30 above the site's largest count. The sum is a polynomial, taken by Horner's rule.
data {
  int nsite, nvisit;
  vector[nsite] elevation, forest;
  matrix[nsite, nvisit] wind, y;
}
transformed data {
  int extra = 30;
  matrix[nsite, 3] X = append_col(ones_vector(nsite), append_col(elevation, forest));
  vector[nsite] most;
  array[extra + 1] vector[nsite] coefficient;
  for (i in 1:nsite) {
    most[i] = max(y[i]);
    coefficient[1, i] = 1;
    for (k in 1:extra) {
      real N = most[i] + k;
      coefficient[k + 1, i] = coefficient[k, i] * prod(N ./ (N - y[i])) / N;
    }
  }
  vector[2] detections = [sum(y), sum(y .* wind)]';
}
parameters {
  vector[2] alpha;
  vector[3] beta;
}
model {
  vector[nsite] log_lambda = X * beta;
  vector[nsite] log_missed = log_lambda - log1p_exp(alpha[1] + alpha[2] * wind) * ones_vector(nvisit);
  vector[nsite] missed = exp(log_missed);
  vector[nsite] total = fma(missed, coefficient[extra + 1], coefficient[extra]);
  for (k in 1:(extra - 1)) total = fma(missed, total, coefficient[extra - k]);
  alpha ~ normal(0, sqrt(10));
  beta ~ normal(0, sqrt(10));
  target += dot_product(detections, alpha) + dot_product(most, log_missed) - sum(exp(log_lambda)) + sum(log(total));
}
