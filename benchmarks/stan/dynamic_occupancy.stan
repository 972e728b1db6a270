// The states are summed out by the forward algorithm, for all the distinct histories of yearly detections at once.
data {
  int nsite, nvisit, nyear;
  array[nsite, nvisit, nyear] int y;
}
transformed data {
  int H = 0;
  array[nyear, nsite] int history;  // one more than the number of detections
  vector[nsite] copies = zeros_vector(nsite);
  for (i in 1:nsite) {
    int h = 1;
    for (t in 1:nyear) history[t, H + 1] = 1 + sum(y[i, :, t]);
    while (squared_distance(to_vector(history[:, h]), to_vector(history[:, H + 1])) > 0) h += 1;
    copies[h] += 1;
    H = max(H, h);
  }
  array[nyear, H] int seen = history[:, 1:H];
  vector[H] weight = copies[1:H];
  array[nyear] vector[H] unseen;
  for (t in 1:nyear) for (h in 1:H) unseen[t, h] = seen[t, h] == 1;
  vector[nvisit + 1] hits = linspaced_vector(nvisit + 1, 0, nvisit);
}
parameters {
  real<lower=0, upper=1> psi1;
  vector<lower=0, upper=1>[nyear - 1] phi, gamma;
  vector<lower=0, upper=1>[nyear] p;
}
model {
  vector[H] occupied = rep_vector(psi1, H);
  vector[H] empty = 1 - occupied;
  for (t in 1:nyear) {
    vector[nvisit + 1] chance = exp(hits * logit(p[t]) + nvisit * log1m(p[t]));
    if (t > 1) {
      vector[H] either = occupied + empty;
      occupied = phi[t - 1] * occupied + gamma[t - 1] * empty;
      empty = either - occupied;
    }
    occupied = occupied .* chance[seen[t]];
    empty = empty .* unseen[t];
  }
  target += dot_product(weight, log(occupied + empty));
}
