// One worker, asked one question at a time by a caller who waits for the answer.
#pragma once

#include "core/base/result.h"
#include "core/protocol/worker_messages.h"
#include "core/system/fd.h"
#include "instances/cli/trial/answer.h"

namespace velocity::trial {

inline constexpr std::size_t kBodyBytesMax = 4 * kMiB;

// False if there is still nothing to read at `deadline`.
bool await_readable(int fd, Time deadline);

// Its process and that one's programs are killed when it is destroyed.
class Worker {
 public:
  Worker(Fd channel, SharedMapping ring, Fd lifeline, bool rewinds)
      : channel_{std::move(channel)},
        ring_{std::move(ring)},
        lifeline_{std::move(lifeline)},
        rewinds_{rewinds} {}

  Result<> await_hello(Time deadline);

  // Returns after the rewind, if one follows. A failure or a retirement is the worker's end.
  Result<Answer> ask(const Question& question, Duration patience);

 private:
  Result<> send(const Question& question);
  Result<std::string_view> receive(Time deadline);
  // Adds the next report to `answer`, and returns its flags.
  Result<std::uint32_t> hear(Answer& answer, Time deadline);
  Result<> copy_output(const Report& report, Answer& answer);
  Result<> await_rewind(Answer& answer, Time deadline);

  Fd channel_;
  RingReader ring_;
  Fd lifeline_;
  bool rewinds_;
  std::uint32_t sequence_ = 0;
  std::string packet_;
};

}  // namespace velocity::trial
