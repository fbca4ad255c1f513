"""Judges one case's figures by its targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.compare.cases import Case
from bench.compare.peers import LIMIT, REFERENCE, VELOCITY, Peer
from bench.load import Figures
from bench.rounds import SPREAD_MAX, Rounds

_SHARE_OF_THE_LIMIT = 4 / 5


@dataclass(frozen=True)
class Comparison:
    case: Case
    # Velocity's come first.
    rounds: Mapping[Peer, Sequence[Figures]]

    @property
    def peers(self) -> list[Peer]:
        return [peer for peer in self.rounds if peer is not VELOCITY]

    def rate(self, of: Peer) -> Rounds:
        return Rounds(each.requests_a_second for each in self.rounds[of])

    def cpu_us(self, of: Peer) -> Rounds:
        return Rounds(each.cpu_us_a_request for each in self.rounds[of])

    def failures(self, of: Peer) -> int:
        return sum(each.failures for each in self.rounds[of])

    def ratio(self, to: Peer) -> Rounds:
        return self.rate(VELOCITY) / self.rate(to)

    def cpu_ratio(self, to: Peer) -> Rounds:
        return self.cpu_us(VELOCITY) / self.cpu_us(to)

    def target_ratio(self, to: Peer) -> float:
        targets = {REFERENCE: self.case.target_ratio, LIMIT: _SHARE_OF_THE_LIMIT}
        return targets.get(to, 1)

    def cpu_ratio_max(self, to: Peer) -> float | None:
        return self.case.cpu_ratio_max if to is REFERENCE else None

    def verdict(self, peer: Peer) -> str:
        if self.failures(VELOCITY) or self.failures(peer):
            return "failed"
        judged = [self.ratio(peer)]
        is_met = self.ratio(peer).median >= self.target_ratio(peer)
        if cpu_ratio_max := self.cpu_ratio_max(peer):
            judged.append(self.cpu_ratio(peer))
            is_met &= self.cpu_ratio(peer).median <= cpu_ratio_max
        is_steady = all(ratio.spread <= SPREAD_MAX for ratio in judged)
        return ("met" if is_met else "missed") + ("" if is_steady else ", unsteady")

    @property
    def is_met(self) -> bool:
        return all(self.verdict(peer) == "met" for peer in self.peers)
