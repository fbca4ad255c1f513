// A load generator whose requests arrive at random at a given rate, whatever the server does.
// A latency counts from when the request was due, so a stalled server cannot hide its stall.
#include <arpa/inet.h>
#include <llhttp.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <deque>
#include <random>
#include <vector>

#include "core/base/result.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/system/fd.h"

namespace velocity {
namespace {

constexpr std::size_t kConnections = 64;
constexpr Duration kPatience = std::chrono::seconds{30};

struct Plan {
  std::uint16_t port;
  std::string path;
  unsigned requests_a_second;
  unsigned seconds;
};

class PacedLoad {
 public:
  explicit PacedLoad(const Plan& plan)
      : plan_{plan},
        request_{fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n", plan.path)},
        gaps_{static_cast<double>(plan.requests_a_second)} {
    llhttp_settings_init(&callbacks_);
    // A pause keeps the status and the keep-alive flag readable.
    callbacks_.on_message_complete = [](llhttp_t*) -> int { return HPE_PAUSED; };
  }

  // The latencies, in ascending order.
  Result<std::vector<Duration>> run() {
    for (Client& client : clients_) {
      if (auto connected = connect(client); !connected) return fail(connected.error());
      release(client);
    }
    const std::size_t total = std::size_t{plan_.requests_a_second} * plan_.seconds;
    Time due = Clock::now();
    for (std::size_t sent = 0; latencies_.size() < total;) {
      for (; sent < total && !idle_.empty() && due <= Clock::now(); ++sent) {
        if (auto asked = ask(due); !asked) return fail(asked.error());
        due += std::chrono::round<Duration>(std::chrono::duration<double>{gaps_(random_)});
      }
      const bool can_ask = sent < total && !idle_.empty();
      if (auto heard = listen(can_ask ? due : kNever); !heard) return fail(heard.error());
    }
    std::ranges::sort(latencies_);
    return std::move(latencies_);
  }

 private:
  struct Client {
    Fd socket;
    llhttp_t parser{};
    Time due;
  };

  Result<> connect(Client& client) {
    client.socket = Fd{::socket(AF_INET, SOCK_STREAM, 0)};
    const sockaddr_in address{AF_INET, htons(plan_.port), {htonl(INADDR_LOOPBACK)}};
    epoll_event wanted{EPOLLIN, {.ptr = &client}};
    const int socket = client.socket.borrow();
    if (::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::epoll_ctl(poller_.borrow(), EPOLL_CTL_ADD, socket, &wanted) != 0) {
      return fail_errno("cannot connect to port {}", plan_.port);
    }
    return {};
  }

  void release(Client& client) {
    llhttp_init(&client.parser, HTTP_RESPONSE, &callbacks_);
    idle_.push_back(&client);
  }

  Result<> ask(Time due) {
    Client& client = *idle_.front();
    idle_.pop_front();
    client.due = due;
    const auto sent =
        ::send(client.socket.borrow(), request_.data(), request_.size(), MSG_NOSIGNAL);
    if (std::cmp_not_equal(sent, request_.size())) return fail_errno("cannot send a request");
    return {};
  }

  Result<> listen(Time until) {
    const Duration limit = std::clamp(until - Clock::now(), Duration::zero(), kPatience);
    const auto seconds = std::chrono::floor<std::chrono::seconds>(limit);
    const timespec timeout{seconds.count(), (limit - seconds).count()};
    std::array<epoll_event, kConnections> events;
    const int count = ::epoll_pwait2(poller_.borrow(), events.data(), kConnections, &timeout, {});
    if (count == 0 && until == kNever) return fail("the server has stopped answering");
    for (int i = 0; i < count; ++i) {
      if (auto taken = read(*static_cast<Client*>(events[i].data.ptr)); !taken) return taken;
    }
    return {};
  }

  Result<> read(Client& client) {
    std::array<char, 64 * kKiB> buffer;
    const ssize_t got = ::read(client.socket.borrow(), buffer.data(), buffer.size());
    if (got <= 0) return fail("the server dropped a connection");
    const llhttp_errno_t state = llhttp_execute(&client.parser, buffer.data(), got);
    if (state == HPE_OK) return {};
    if (state != HPE_PAUSED) return fail("a response is malformed");
    if (const int status = client.parser.status_code; status != 200) {
      return fail("the server answered {}", status);
    }
    latencies_.push_back(Clock::now() - client.due);
    const bool stays_open = llhttp_should_keep_alive(&client.parser) != 0;
    release(client);
    return stays_open ? Result<>{} : connect(client);
  }

  Plan plan_;
  std::string request_;
  std::mt19937 random_{1};  // Both servers get the same arrivals.
  std::exponential_distribution<> gaps_;
  llhttp_settings_t callbacks_{};
  Fd poller_{::epoll_create1(0)};
  std::array<Client, kConnections> clients_;
  std::deque<Client*> idle_;
  std::vector<Duration> latencies_;
};

Result<Plan> read_plan(const std::vector<std::string>& words) {
  if (words.size() == 4) {
    Plan plan{parse_number<std::uint16_t>(words[0]).value_or(0), words[1],
              parse_number<unsigned>(words[2]).value_or(0),
              parse_number<unsigned>(words[3]).value_or(0)};
    if (plan.port > 0 && plan.requests_a_second > 0 && plan.seconds > 0) return plan;
  }
  return fail("usage: velocity-paced-load PORT PATH REQUESTS_A_SECOND SECONDS");
}

}  // namespace
}  // namespace velocity

int main(int argc, char** argv) {
  using namespace velocity;
  ::prctl(PR_SET_TIMERSLACK, 1);  // The default of 50 µs would be part of every latency.
  const auto latencies = read_plan({argv + 1, argv + argc}).and_then([](const Plan& plan) {
    return PacedLoad{plan}.run();
  });
  if (!latencies) {
    fmt::print(stderr, "{}\n", latencies.error().message);
    return EXIT_FAILURE;
  }
  const auto milliseconds_at = [&](std::size_t percent) {
    return in_seconds((*latencies)[latencies->size() * percent / 100]) * 1000;
  };
  fmt::print("{{\"p50_ms\": {}, \"p99_ms\": {}}}\n", milliseconds_at(50), milliseconds_at(99));
}
