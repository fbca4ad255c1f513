// One request for health.path that an instance makes to itself, with no socket, before a release
// serves.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "instances/server/exchange/exchange.h"
#include "instances/shared/config/release_config.h"
#include "uring/loop.h"

namespace velocity {

class HealthCheck final : private Exchange {
 public:
  // A lower requestTimeout takes its place.
  static constexpr Duration kWaitMax = std::chrono::seconds{30};

  using OnVerdict = std::function<void(const Result<>&)>;

  // `on_verdict` is called once, from the loop. Only a whole 2xx response passes or, for an
  // inherited path, any below 500.
  HealthCheck(uring::Loop& loop, const ReleaseConfig& config, Handler& handler,
              OnVerdict on_verdict);
  HealthCheck(const HealthCheck&) = delete;
  HealthCheck& operator=(const HealthCheck&) = delete;
  ~HealthCheck();

 private:
  [[nodiscard]] const RequestHead& request() const override { return request_; }
  [[nodiscard]] RequestBody body() const override { return {}; }
  const Endpoints& socket_endpoints() override { return endpoints_; }
  [[nodiscard]] Time half_closed_at() const override { return kNever; }
  RequestRecord& record() override { return record_; }
  void set_responder(Responder& responder) override { responder_ = &responder; }
  void send_interim(const ResponseHead& /*head*/) override {}
  void start(const ResponseHead& head) override;
  void write(std::string_view /*bytes*/) override {}
  void write(Loan loan) override;
  void write(std::shared_ptr<const FileContent> /*content*/, std::uint64_t /*offset*/,
             std::uint64_t /*length*/) override {}
  void finish() override;
  void cut() override { conclude(fail("broke off its answer")); }

  void give_up();
  void conclude(const Result<>& verdict);
  void advance();

  RequestHead request_;
  bool is_inherited_;
  Endpoints endpoints_;
  Duration wait_;
  OnVerdict on_verdict_;
  RequestRecord record_;
  Responder* responder_ = nullptr;
  int status_ = 0;
  std::deque<Loan> loans_;
  std::optional<Result<>> verdict_;
  uring::Task ask_;
  uring::Task advance_;
  uring::Timer limit_;
};

}  // namespace velocity
