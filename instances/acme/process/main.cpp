// velocity-acme: holds one conversation with a certificate authority for the supervisor. It has no
// privileges, writes no file, and never sees a certificate's key.
#include <sys/prctl.h>
#include <sys/socket.h>

#include <thread>

#include "core/base/log.h"
#include "core/protocol/channel.h"
#include "core/system/files.h"
#include "core/system/poll.h"
#include "instances/acme/conversation/order.h"
#include "instances/acme/conversation/renewal_info.h"
#include "instances/acme/process/https_client.h"

namespace velocity::acme {
namespace {

// Yields the descriptor that comes with the next message of that kind, if any does.
template <class Message>
Result<Fd> await_message(Channel& supervisor) {
  for (;;) {
    auto received = supervisor.receive();
    if (!received) return fail(received.error());
    if (!*received) {
      std::ignore = wait_until_readable(supervisor.fd(), kNever);
    } else if (std::holds_alternative<Message>((*received)->message)) {
      return std::move((*received)->fds[0]);
    }
  }
}

class ProcessEnvironment final : public Environment {
 public:
  ProcessEnvironment(Channel& supervisor, const std::string& roots)
      : supervisor_{supervisor}, client_{roots} {}

  Result<Response> fetch(const Request& request) override { return client_.fetch(request); }

  void pause(std::chrono::milliseconds time) override { std::this_thread::sleep_for(time); }

  Result<> present(const std::string& key_authorization) override {
    supervisor_.send(control::Challenge{control::Text<512>{key_authorization}});
    return await_message<control::Challenge>(supervisor_).map([](const Fd& /*none*/) {});
  }

 private:
  Channel& supervisor_;
  HttpsClient client_;
};

Outcome<> perform(const AcmeTask& task, Channel& supervisor) {
  ProcessEnvironment environment{supervisor, task.roots};
  if (task.kind == AcmeTask::Kind::kRenewalInfo) {
    return ask_renewal_window(task, environment).map([&](const control::RenewalWindow& window) {
      supervisor.send(window);
    });
  }
  const Outcome<std::string> chain = order_certificate(task, environment);
  if (!chain) return give_up(chain.error());
  Result<Fd> file = make_memory_file(*chain);
  if (!file) return give_up("{}", file.error().message);
  supervisor.send(control::Issued{}, {std::move(*file)});
  return {};
}

Outcome<> serve(Channel& supervisor) {
  const Result<AcmeTask> task =
      await_message<control::Configure>(supervisor)
          .and_then([](const Fd& file) { return read_all(file.borrow()); })
          .and_then(decode_acme_task);
  if (!task) return give_up("{}", task.error().message);
  const Result<> restricted = become(task->identity).and_then(renounce_capabilities).and_then([&] {
    return die_with_parent(task->supervisor);
  });
  if (!restricted) return give_up("{}", restricted.error().message);
  return perform(*task, supervisor);
}

}  // namespace
}  // namespace velocity::acme

int main() {
  using namespace velocity;
  // Before it is told anything: PHP may run as the very user who started the server.
  ::prctl(PR_SET_DUMPABLE, 0);
  ::prctl(PR_SET_NAME, "velocity-acme");

  int type = 0;
  if (socklen_t bytes = sizeof type;
      ::getsockopt(kAcmeChannelFd, SOL_SOCKET, SO_TYPE, &type, &bytes) != 0 ||
      type != SOCK_SEQPACKET) {
    log::error("velocity-acme is only for the supervisor; velocity --domain=NAME starts it");
    return 2;
  }
  Channel supervisor{Fd{kAcmeChannelFd}};
  const acme::Outcome<> outcome = acme::serve(supervisor);
  if (outcome) return EXIT_SUCCESS;
  const acme::Problem& problem = outcome.error();
  supervisor.send(control::AcmeFailed{control::Text<1024>{problem.reason},
                                      problem.retry_after.count(), problem.in_challenge ? 1U : 0U});
  return EXIT_FAILURE;
}
