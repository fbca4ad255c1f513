// Holds many subscribers on loopback, and tells when a message has reached the last of them. It
// knows no protocol: each subscriber sends and awaits the texts on the command line, in turn.
//
// Once all have done so, it prints "ready". For each line of input it then prints "waiting", and
// the time on CLOCK_MONOTONIC, in nanoseconds, by which all had received that line's text.
#include <arpa/inet.h>
#include <sys/epoll.h>

#include <array>
#include <iostream>
#include <span>
#include <thread>
#include <vector>

#include "core/base/result.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/system/fd.h"

namespace velocity {
namespace {

constexpr std::size_t kOpeningMax = 128;
constexpr std::chrono::milliseconds kPatience = std::chrono::seconds{30};
// A client asleep in epoll_wait would make the server pay for waking it, at each subscriber.
constexpr Duration kPollInterval = std::chrono::microseconds{200};
// Less is a heartbeat, and must not count as the message.
constexpr int kMessageBytesMin = 64;

struct Step {
  std::string sent;
  std::string awaited;
};

struct Plan {
  std::uint16_t port = 0;
  in_addr source{};
  std::size_t count = 0;
  std::vector<Step> steps;
};

class Subscribers {
 public:
  explicit Subscribers(const Plan& plan) : plan_{plan}, clients_(plan.count), events_(plan.count) {}

  Result<> subscribe() {
    for (std::size_t opened = 0; subscribed_ < clients_.size();) {
      for (; opened < std::min(clients_.size(), subscribed_ + kOpeningMax); ++opened) {
        if (auto connected = connect(clients_[opened]); !connected) return connected;
      }
      const std::span<epoll_event> events = poll(kPatience);
      if (events.empty()) return fail("only {} could subscribe in time", subscribed_);
      for (const epoll_event& event : events) {
        if (auto advanced = advance(client_of(event)); !advanced) return advanced;
      }
    }
    return {};
  }

  // Nothing is read while the clock runs, since that would take longer than the server's sends.
  Result<Time> await(std::string_view text) {
    const Time deadline = Clock::now() + kPatience;
    for (std::size_t reached = 0; reached < clients_.size();) {
      if (Clock::now() > deadline) return fail("the message reached only {}", reached);
      std::this_thread::sleep_for(kPollInterval);
      for (const epoll_event& event : poll({})) {
        if (!std::exchange(client_of(event).is_reached, true)) ++reached;
      }
    }
    const Time end = Clock::now();
    for (Client& client : clients_) {
      if (auto got = read(client); !got) return fail(got.error());
      if (!client.take(text)) return fail("a subscriber got {:.200}", client.input);
      client.is_reached = false;
    }
    return end;
  }

 private:
  struct Client {
    Fd socket;
    std::string input;
    std::size_t step = 0;
    bool is_reached = false;

    bool take(std::string_view text) {
      const std::size_t found = input.find(text);
      if (found != std::string::npos) input.erase(0, found + text.size());
      return found != std::string::npos;
    }
  };

  static Client& client_of(const epoll_event& event) {
    return *static_cast<Client*>(event.data.ptr);
  }

  std::span<epoll_event> poll(std::chrono::milliseconds limit) {
    const int count =
        ::epoll_wait(poller_.borrow(), events_.data(), static_cast<int>(events_.size()),
                     static_cast<int>(limit.count()));
    return std::span{events_}.first(std::max(count, 0));
  }

  Result<> connect(Client& client) {
    client.socket = Fd{::socket(AF_INET, SOCK_STREAM, 0)};
    const int socket = client.socket.borrow();
    const int on = 1;
    ::setsockopt(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
    // A reset at the end leaves no port in TIME-WAIT for the next run.
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);

    const sockaddr_in source{AF_INET, 0, plan_.source};
    const sockaddr_in server{AF_INET, htons(plan_.port), {htonl(INADDR_LOOPBACK)}};
    epoll_event wanted{EPOLLIN | EPOLLET, {.ptr = &client}};
    if (::bind(socket, reinterpret_cast<const sockaddr*>(&source), sizeof source) != 0 ||
        ::connect(socket, reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0 ||
        ::epoll_ctl(poller_.borrow(), EPOLL_CTL_ADD, socket, &wanted) != 0) {
      return fail_errno("cannot connect to port {}", plan_.port);
    }
    return send(client);
  }

  Result<> send(const Client& client) const {
    const std::string& text = plan_.steps[client.step].sent;
    const ssize_t sent = ::send(client.socket.borrow(), text.data(), text.size(), MSG_NOSIGNAL);
    if (std::cmp_not_equal(sent, text.size())) return fail_errno("cannot send");
    return {};
  }

  static Result<> read(Client& client) {
    std::array<char, 16 * kKiB> buffer;
    const ssize_t got = ::recv(client.socket.borrow(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return {};
    if (got <= 0) return fail("the server dropped a subscriber after {:.200}", client.input);
    client.input.append(buffer.data(), got);
    return {};
  }

  Result<> advance(Client& client) {
    if (auto got = read(client); !got) return got;
    const std::size_t steps = plan_.steps.size();
    if (client.step == steps) return {};
    if (client.input.starts_with("HTTP/1.1 4") || client.input.starts_with("HTTP/1.1 5")) {
      return fail("the server answered {:.200}", client.input);
    }
    if (!client.take(plan_.steps[client.step].awaited)) return {};
    if (++client.step < steps) return send(client);
    ::setsockopt(client.socket.borrow(), SOL_SOCKET, SO_RCVLOWAT, &kMessageBytesMin,
                 sizeof kMessageBytesMin);
    ++subscribed_;
    return {};
  }

  const Plan& plan_;
  Fd poller_{::epoll_create1(0)};
  std::vector<Client> clients_;
  std::vector<epoll_event> events_;
  std::size_t subscribed_ = 0;
};

Result<Plan> read_plan(const std::vector<std::string>& words) {
  if (words.size() >= 5 && words.size() % 2 == 1) {
    Plan plan{.port = parse_number<std::uint16_t>(words[0]).value_or(0),
              .count = parse_number<std::size_t>(words[2]).value_or(0)};
    for (std::size_t i = 3; i < words.size(); i += 2)
      plan.steps.push_back({words[i], words[i + 1]});
    const bool has_source = ::inet_pton(AF_INET, words[1].c_str(), &plan.source) == 1;
    if (plan.port > 0 && plan.count > 0 && has_source) return plan;
  }
  return fail("usage: velocity-subscribers PORT SOURCE_ADDRESS COUNT SENT AWAITED...");
}

Result<> run(const Plan& plan) {
  Subscribers subscribers{plan};
  if (auto subscribed = subscribers.subscribe(); !subscribed) return subscribed;
  std::cout << "ready" << std::endl;
  for (std::string text; std::getline(std::cin, text);) {
    std::cout << "waiting" << std::endl;
    const Result<Time> end = subscribers.await(text);
    if (!end) return fail(end.error());
    std::cout << std::chrono::nanoseconds{end->time_since_epoch()}.count() << std::endl;
  }
  return {};
}

}  // namespace
}  // namespace velocity

int main(int argc, char** argv) {
  using namespace velocity;
  const Result<> ran = read_plan({argv + 1, argv + argc}).and_then(run);
  if (!ran) fmt::print(stderr, "{}\n", ran.error().message);
  return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
