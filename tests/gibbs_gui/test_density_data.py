MEAN = "data y\nvar m\ndensity = prod(normal(y, mean = m, sd = 1))\n"


def data_of(app):
    cells = app.session.setup.model.graph.cells
    return cells.value[cells.arrays["y"].addresses].tolist() if "y" in cells.arrays else None


def test_a_density_takes_the_data_that_are_dropped_with_it_or_after_it(app, tmp_path):
    (model := tmp_path / "mean.density").write_text(MEAN)
    (first := tmp_path / "y.csv").write_text("y\n1\n2\n6\n")
    app.drop(model, first)
    app.until(lambda: data_of(app) == [1, 2, 6])
    app.settle()
    app.open("bivariate-normal")
    app.drop(model)
    app.until(lambda: app.session.waiting)
    first.write_text("y\n5\n7\n")
    app.drop(first)
    app.until(lambda: data_of(app) == [5, 7])


def test_a_sheet_is_still_a_table_to_a_density_that_asks_for_no_data(app, tmp_path):
    (table := tmp_path / "eyes.csv").write_text("eyes/hair,dark,fair\nbrown,60,10\nblue,10,20\n")
    app.drop(table)
    app.until(lambda: app.session.setup.model.is_table)
