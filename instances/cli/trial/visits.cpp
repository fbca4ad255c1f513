#include "instances/cli/trial/visits.h"

namespace velocity::trial {
namespace {

// So many that a part which is chosen at random hardly ever looks like a difference.
constexpr std::size_t kRounds = 6;

class Mode {
 public:
  Mode(std::string_view name, Zygote& zygote, Duration patience)
      : name_{name}, zygote_{zygote}, patience_{patience} {}

  Result<> ask(const Question& question, Answer& into) {
    auto answer = have_worker().and_then([&] { return worker_->ask(question, patience_); });
    if (!answer) return fail("in {} mode, {}", name_, answer.error().message);
    if (answer->retirement) worker_.reset();
    into = std::move(*answer);
    return {};
  }

 private:
  Result<> have_worker() {
    if (worker_) return {};
    return zygote_.spawn().map(
        [this](std::unique_ptr<Worker> worker) { worker_ = std::move(worker); });
  }

  std::string_view name_;
  Zygote& zygote_;
  Duration patience_;
  std::unique_ptr<Worker> worker_;
};

// The addresses are among those that RFC 5737 keeps for examples.
Question as_visitor(Question question, int number) {
  question.remote_address = fmt::format("192.0.2.{}", number);
  question.headers = {{"User-Agent", fmt::format("velocity-check (visitor{})", number)},
                      {"Accept", "text/html,*/*;q=0.8"}};
  return question;
}

}  // namespace

Result<std::vector<Round>> visit(Zygote& classic, Zygote& rewind, const Question& question,
                                 Duration patience) {
  Mode usual{"classic", classic, patience};
  Mode warm{"rewind", rewind, patience};
  const Question one = as_visitor(question, 1);
  const Question two = as_visitor(question, 2);
  std::vector<Round> rounds(1 + kRounds);
  for (Round& round : rounds) {
    const Result<> asked = usual.ask(one, round.classic[0])
                               .and_then([&] { return warm.ask(one, round.rewind[0]); })
                               .and_then([&] { return warm.ask(two, round.rewind[1]); })
                               .and_then([&] { return usual.ask(two, round.classic[1]); });
    if (!asked) return fail(asked.error());
  }
  rounds.erase(rounds.begin());  // It filled OPcache and the application's caches.
  return rounds;
}

}  // namespace velocity::trial
