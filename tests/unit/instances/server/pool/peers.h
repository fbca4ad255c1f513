// The client and the worker that a link or a pool stands between.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "core/protocol/control.h"
#include "core/protocol/ring.h"
#include "core/protocol/worker_messages.h"
#include "core/system/packets.h"
#include "instances/server/exchange/exchange.h"
#include "uring/loop.h"

namespace velocity::peers {

inline constexpr std::uint32_t kEnds = Report::kResponseEnds | Report::kScriptEnds;
inline constexpr std::string_view kOk = "200 OK\r\n";

inline void run_until(uring::Loop& loop, const std::function<bool()>& is_done) {
  const Time deadline = Clock::now() + std::chrono::seconds{20};
  uring::Timer pause{loop, [&] { loop.stop(); }};
  while (!is_done()) {
    ASSERT_LT(Clock::now(), deadline);
    pause.set(Clock::now() + std::chrono::microseconds{100});
    loop.run();
  }
}

class Client final : public Exchange {
 public:
  enum class End { kNotYet, kWhole, kCut };

  void leave() { responder_->on_abort(); }

  int status = 0;
  std::string received;
  std::deque<Loan> loans;
  End end = End::kNotYet;

 private:
  [[nodiscard]] const RequestHead& request() const override { return request_; }
  [[nodiscard]] RequestBody body() const override { return {}; }
  const Endpoints& socket_endpoints() override { return endpoints_; }
  [[nodiscard]] Time half_closed_at() const override { return kNever; }
  RequestRecord& record() override { return record_; }
  void set_responder(Responder& responder) override { responder_ = &responder; }
  void send_interim(const ResponseHead& /*head*/) override {}
  void start(const ResponseHead& head) override { status = head.status; }
  void write(std::string_view bytes) override { received += bytes; }
  void write(Loan loan) override { write(loans.emplace_back(std::move(loan)).bytes()); }
  void write(std::shared_ptr<const FileContent> /*content*/, std::uint64_t /*offset*/,
             std::uint64_t /*length*/) override {
    FAIL() << "a worker sends no file";
  }
  void finish() override { end = End::kWhole; }
  void cut() override { end = End::kCut; }

  RequestHead request_{.method = "GET", .target = "/page"};
  Endpoints endpoints_;
  RequestRecord record_;
  Responder* responder_ = nullptr;
};

class Worker {
 public:
  Worker(Fd channel, const Fd& ring)
      : channel_{std::move(channel)},
        ring_{SharedMapping::map(ring.borrow(), kRingMappingBytes).value()} {}

  [[nodiscard]] RingHeader& header() const { return *reinterpret_cast<RingHeader*>(ring_.data()); }

  void send(std::string_view packet) const {
    EXPECT_GT(send_packet(channel_.borrow(), packet, {}), 0);
  }
  void greet() const { send(bytes_of(control::Hello{})); }
  void close() { channel_ = {}; }

  // Reads a packet, if there is one, and takes its first request.
  [[nodiscard]] bool receive() const {
    char byte = 0;
    if (::recv(channel_.borrow(), &byte, 1, MSG_DONTWAIT) <= 0) return false;
    take_next();
    return true;
  }
  void take_next() const { ++header().taken_sequence; }

  void report(std::uint32_t flags, std::string_view head = {}, std::string_view body = {}) {
    const Report report{flags, offset_, static_cast<std::uint32_t>(head.size()),
                        static_cast<std::uint32_t>(body.size())};
    for (const std::string_view part : {head, body}) {
      offset_ += static_cast<std::uint32_t>(
          part.copy(ring_.data() + kRingDataOffset + offset_, part.size()));
    }
    send(bytes_of(report));
  }

 private:
  Fd channel_;
  SharedMapping ring_;
  std::uint32_t offset_ = 0;
};

}  // namespace velocity::peers
