// Puts a question to a worker as a client's request would be, and collects the response.
#pragma once

#include "core/base/result.h"
#include "instances/cli/trial/answer.h"
#include "instances/server/exchange/exchange.h"

namespace velocity::trial {

inline constexpr std::size_t kBodyBytesMax = 4 * kMiB;

class Collector final : public Exchange {
 public:
  explicit Collector(Question question);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;

  [[nodiscard]] Script script();
  Answer& answer() { return answer_; }
  // Why the answer is of no use, as soon as that is known.
  [[nodiscard]] const Result<>& outcome() const { return outcome_; }

 private:
  [[nodiscard]] const RequestHead& request() const override { return request_; }
  [[nodiscard]] RequestBody body() const override { return {}; }
  const Endpoints& socket_endpoints() override { return endpoints_; }
  [[nodiscard]] Time half_closed_at() const override { return kNever; }
  RequestRecord& record() override { return record_; }
  void set_responder(Responder& /*responder*/) override {}
  void send_interim(const ResponseHead& /*head*/) override {}
  void start(const ResponseHead& /*head*/) override {}
  void write(std::string_view bytes) override;
  void write(Loan loan) override { write(loan.bytes()); }
  void write(std::shared_ptr<const FileContent> /*content*/, std::uint64_t /*offset*/,
             std::uint64_t /*length*/) override {}
  void finish() override;
  void cut() override {}

  const Question question_;
  RequestHead request_;
  Endpoints endpoints_;
  RequestRecord record_;
  Time began_at_ = Clock::now();
  Answer answer_;
  Result<> outcome_;
};

}  // namespace velocity::trial
