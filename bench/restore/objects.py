"""Whether a request pays for the warm objects that it does not use."""

from statistics import median

from bench.checks import Outcome, paired_ratios
from bench.load import BenchmarkError, Load, run_wrk
from tests.harness import Site, Velocity

_FEW, _MANY = 1_000, 100_000
_RATIO_MAX = 1.1  # Allows for noise.
_LOAD = Load("/", connections=8, seconds=1)
_WARMUP = """
final class Service
{
    public static array $all = [];
    public function __construct(public Closure $name) {}
}
for ($n = 0; $n < OBJECTS / 2; $n++) {
    Service::$all[] = new Service(fn () => "service $n");
}
return function () { echo (Service::$all[7]->name)(); };
"""


def _serve(site: Site, objects: int) -> Velocity:
    warmup = site.php(f"../warm-{objects}.php", f"const OBJECTS = {objects};{_WARMUP}")
    return Velocity(site.root, settings={"workers": 1, "warmup": warmup})


def _cpu_us(server: Velocity) -> float:
    figures = run_wrk(server, _LOAD)
    if figures.failures or server.get(_LOAD.path).text != "service 7":
        raise BenchmarkError("the warm page failed")
    return figures.cpu_us_a_request


def check_warm_objects(rounds: int) -> Outcome:
    with Site() as site:
        site.php("index.php", "")
        with _serve(site, _MANY) as many, _serve(site, _FEW) as few:
            ratios = paired_ratios(lambda: _cpu_us(many), lambda: _cpu_us(few), rounds)
    ratio = median(ratios)
    return Outcome(
        f"{ratio:.2f} times the CPU a request with {_MANY:,} objects as with {_FEW:,}",
        f"at most {_RATIO_MAX}",
        ratio <= _RATIO_MAX,
    )
