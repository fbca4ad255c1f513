#include "instances/supervisor/certificates/acme_process.h"

#include <sys/stat.h>

#include "core/system/files.h"

namespace velocity {
namespace {

constexpr Duration kConversationLimit = std::chrono::minutes{10};
constexpr std::size_t kChainBytesMax = kMiB;

// The sender has read the network, and a pipe could hold the supervisor up for ever.
AcmeProcess::Outcome read_chain_from(const Fd& file) {
  struct stat status {};
  if (::fstat(file.borrow(), &status) != 0 || !S_ISREG(status.st_mode) ||
      std::cmp_greater(status.st_size, kChainBytesMax)) {
    return OrderFailure{"velocity-acme has sent no certificate"};
  }
  return AcmeProcess::Chain{read_all(file.borrow()).value_or("")};
}

}  // namespace

AcmeProcess::AcmeProcess(uring::Loop& loop, Children& children, const Program& program,
                         const AcmeTask& task, PendingChallenge& challenge, uring::Task& on_end)
    : name_{task.name},
      challenge_{challenge},
      on_end_{on_end},
      limit_{loop, [this] { end(OrderFailure{"the authority has taken over 10 minutes"}); }} {
  auto file = make_memory_file(encode_acme_task(task));
  auto process = file.and_then([&](const Fd& /*file*/) {
    return ManagedProcess::start(loop, children, {program},
                                 {.on_message = std::bind_front(&AcmeProcess::hear, this),
                                  .on_end = [this](const std::string& why) {
                                    end(OrderFailure{"velocity-acme has ended early: " + why});
                                  }});
  });
  if (!process) {
    end(OrderFailure{process.error().message});
    return;
  }
  process_ = std::move(*process);
  process_->send(control::Configure{}, {std::move(*file)});
  limit_.set_in(kConversationLimit);
}

void AcmeProcess::hear(const control::Message& message, PacketFds& fds) {
  if (const auto* challenge = std::get_if<control::Challenge>(&message)) {
    challenge_.set(name_, challenge->key_authorization.view());
    process_->send(message);
  } else if (std::holds_alternative<control::Issued>(message)) {
    end(read_chain_from(fds[0]));
  } else if (const auto* window = std::get_if<control::RenewalWindow>(&message)) {
    end(*window);
  } else if (const auto* failed = std::get_if<control::AcmeFailed>(&message)) {
    end(OrderFailure{std::string{failed->reason.view()}, failed->retry_after_seconds,
                     failed->in_challenge != 0});
  }
}

void AcmeProcess::end(Outcome outcome) {
  if (outcome_) return;
  outcome_ = std::move(outcome);
  on_end_.schedule();
}

}  // namespace velocity
