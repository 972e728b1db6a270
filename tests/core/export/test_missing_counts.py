import h5netcdf
import numpy as np

import gibbs_gui as gibbs


def test_a_replicate_that_no_integer_holds_is_marked_as_missing(tmp_path):
    text = "model { b ~ dunif(30, 60); y[1] ~ dpois(3); y[2] ~ dnegbin(1/(1 + exp(b)), 1); z ~ dpois(b) }"
    gibbs.sample(text, data={"y": [2, 1e18], "z": 44}, draws=200, chains=1, seed=1).save(tmp_path / "run.nc")
    with h5netcdf.File(tmp_path / "run.nc") as file:
        y, z = (file["posterior_predictive"][name] for name in "yz")
        missing = y[...] == y.attrs["missing_value"]
        assert missing[..., 1].any() and not missing[..., 0].any() and (y[...][~missing] >= 0).all()
        assert "missing_value" not in z.attrs and z.dtype == np.int64
