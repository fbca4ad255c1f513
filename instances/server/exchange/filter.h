// An exchange that stands between a responder and the client's exchange, and passes everything on.
// The client's exchange owns it: make one with Exchange::attach().
#pragma once

#include "instances/server/exchange/exchange.h"

namespace velocity {

class ExchangeFilter : public Exchange, public Attachment, protected Responder {
 public:
  ExchangeFilter(const ExchangeFilter&) = delete;
  ExchangeFilter& operator=(const ExchangeFilter&) = delete;

  [[nodiscard]] const RequestHead& request() const override { return client_.request(); }
  [[nodiscard]] RequestBody body() const override { return client_.body(); }
  const Endpoints& socket_endpoints() override { return client_.socket_endpoints(); }
  [[nodiscard]] Time half_closed_at() const override { return client_.half_closed_at(); }
  RequestRecord& record() override { return client_.record(); }

  void set_responder(Responder& responder) override {
    responder_ = &responder;
    client_.set_responder(*this);
  }
  void send_interim(const ResponseHead& head) override { client_.send_interim(head); }
  void start(const ResponseHead& head) override { client_.start(head); }
  void write(std::string_view bytes) override { client_.write(bytes); }
  void write(Loan loan) override { client_.write(std::move(loan)); }
  void write(std::shared_ptr<const FileContent> content, std::uint64_t offset,
             std::uint64_t length) override {
    client_.write(std::move(content), offset, length);
  }
  void end_body() override { client_.end_body(); }
  void finish() override { client_.finish(); }
  void cut() override { client_.cut(); }

  [[nodiscard]] bool stream_body() override { return client_.stream_body(); }
  void pause_input() override { client_.pause_input(); }
  void resume_input() override { client_.resume_input(); }
  [[nodiscard]] bool can_upgrade() const override { return client_.can_upgrade(); }
  [[nodiscard]] std::uint64_t unsent_bytes() const override { return client_.unsent_bytes(); }
  [[nodiscard]] bool is_blocked() const override { return client_.is_blocked(); }
  void await_output_drained() override { client_.await_output_drained(); }
  [[nodiscard]] bool admit_subscriber(unsigned sockets) override {
    return client_.admit_subscriber(sockets);
  }
  [[nodiscard]] Exchange& release_request(Responder& responder) override {
    return client_.release_request(responder);
  }

 protected:
  explicit ExchangeFilter(Exchange& client) : client_{client} {}

  void on_abort() override {
    if (responder_ != nullptr) responder_->on_abort();
  }
  void on_input(std::string_view bytes) override {
    if (responder_ != nullptr) responder_->on_input(bytes);
  }
  void on_input_end() override {
    if (responder_ != nullptr) responder_->on_input_end();
  }
  void on_half_close() override {
    if (responder_ != nullptr) responder_->on_half_close();
  }
  void on_output_drained() override {
    if (responder_ != nullptr) responder_->on_output_drained();
  }
  void on_draining() override {
    if (responder_ != nullptr) responder_->on_draining();
  }
  // For a filter that goes on after its responder has ended the exchange.
  void forget_responder() { responder_ = nullptr; }

  [[nodiscard]] Exchange& client() const { return client_; }

 private:
  Exchange& client_;
  Responder* responder_ = nullptr;
};

}  // namespace velocity
