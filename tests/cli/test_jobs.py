from click.testing import CliRunner

from nightcast.cli.main import cli


def test_every_bundled_job_is_listed_with_its_description():
    result = CliRunner().invoke(cli, ["jobs"])
    listed = dict(line.split(maxsplit=1) for line in result.stdout.splitlines())
    studies = {"powerplant", "bike-ablation", "housing", "bike-competition", "bike-bayes"}
    assert listed.keys() >= studies | {"bikes"}
    assert "5×2" in listed["powerplant"]
