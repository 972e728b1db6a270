// The states are summed out, and the histories are reduced to yearly totals.
data {
  int nind, nyear;
  array[nind] int first;
  vector[nyear - 1] winter;
  array[nind, nyear - 1] int young;
  array[nind, nyear] int y;
}
transformed data {
  // Column 1 is for adults, and column 2 for the young.
  matrix[nyear - 1, 2] lived = rep_matrix(0, nyear - 1, 2);
  matrix[nyear - 1, 2] found = lived;
  matrix[nyear - 1, 2] lost = lived;
  for (i in 1:nind) {
    if (max(y[i]) < 1) {
      lost[first[i], 1 + young[i, first[i]]] += 1;
    } else {
      int t = first[i];
      while (y[i, t + 1] == 0) {
        lived[t, 1 + young[i, t]] += 1;
        t += 1;
      }
      found[t, 1 + young[i, t]] += 1;
    }
  }
}
parameters {
  real<lower=0, upper=1> s_juv, mean_s, r;
  real b_winter;
}
model {
  vector[nyear - 1] s = inv_logit(logit(mean_s) + b_winter * winter);
  vector[nyear] never;
  never[nyear] = 1;
  for (back in 1:(nyear - 1)) {
    int t = nyear - back;
    never[t] = (1 - s[t]) * (1 - r) + s[t] * never[t + 1];
  }
  b_winter ~ normal(0, sqrt(10));
  target += dot_product(lived[:, 1], log(s)) + dot_product(found[:, 1], log1m(s));
  target += sum(lived[:, 2]) * log(s_juv) + sum(found[:, 2]) * log1m(s_juv) + sum(found) * log(r);
  target += dot_product(lost[:, 1], log(never[1:(nyear - 1)]));
  target += dot_product(lost[:, 2], log((1 - s_juv) * (1 - r) + s_juv * never[2:nyear]));
}
