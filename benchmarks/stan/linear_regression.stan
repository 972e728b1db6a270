// The design is orthogonalised, so the likelihood needs only the least-squares fit.
data {
  int N;
  vector[N] age, bmi, male, pressure;
}
transformed data {
  matrix[N, 4] X = append_col(append_col(ones_vector(N), age), append_col(bmi, male));
  matrix[4, 4] back = inverse(qr_thin_R(X));
  vector[4] fitted = qr_thin_Q(X)' * pressure;
  real residual = dot_self(pressure - X * back * fitted);
  real spread = sqrt(residual / N);
}
parameters {
  vector<offset=fitted, multiplier=spread>[4] whitened;
  real<lower=0, upper=100> sigma;
}
model {
  back * whitened ~ normal(0, 1000);
  target += -N * log(sigma) - 0.5 * (residual + dot_self(whitened - fitted)) / square(sigma);
}
generated quantities {
  real b0 = back[1] * whitened, b_age = back[2] * whitened, b_bmi = back[3] * whitened, b_male = back[4] * whitened;
}
