// An exchange whose client has left, and which so drops the response.
#pragma once

#include <memory>
#include <utility>

#include "instances/server/exchange/exchange.h"

namespace velocity {

class DiscardingExchange : public Exchange {
 public:
  [[nodiscard]] Time half_closed_at() const override { return kNever; }

  void set_responder(Responder& responder) override { responder_ = &responder; }
  void send_interim(const ResponseHead& /*head*/) override {}
  void start(const ResponseHead& /*head*/) override {}
  void write(std::string_view /*bytes*/) override {}
  void write(Loan /*loan*/) override {}
  void write(std::shared_ptr<const FileContent> /*content*/, std::uint64_t /*offset*/,
             std::uint64_t /*length*/) override {}
  void finish() override { responder_ = nullptr; }
  void cut() override { responder_ = nullptr; }

  // Tells whoever was to answer it later that it is about to go.
  void abort() {
    if (responder_ != nullptr) std::exchange(responder_, nullptr)->on_abort();
  }

 protected:
  ~DiscardingExchange() = default;

 private:
  Responder* responder_ = nullptr;
};

}  // namespace velocity
