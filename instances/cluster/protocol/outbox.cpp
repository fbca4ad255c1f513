#include "instances/cluster/protocol/outbox.h"

namespace velocity::cluster {
namespace {

std::string_view application_of(const Envelope::Body& body) {
  if (const auto* purges = std::get_if<SharedPurges>(&body)) return purges->application;
  if (const auto* record = std::get_if<SharedRecord>(&body)) return record->application;
  return {};
}

}  // namespace

void Outbox::add(Envelope::Body body, Time now) {
  std::string application{application_of(body)};
  waiting_.push_back({encode_envelope({server_, 0, std::move(body)}), std::move(application), now});
  waiting_bytes_ += waiting_.back().bytes.size();
  while (waiting_.size() > kWaitingMax || waiting_bytes_ > kWaitingBytesMax) drop_oldest();
}

void Outbox::drop_expired(Time now) {
  while (!waiting_.empty() && waiting_.front().since + kWaitMax < now) drop_oldest();
}

std::optional<std::string_view> Outbox::next() {
  if (sent_ == unconfirmed_.size()) {
    if (unconfirmed_bytes_ >= kUnconfirmedBytesMax || (losses_.empty() && waiting_.empty()))
      return std::nullopt;
    if (losses_.empty()) {
      unconfirmed_.push_back(take_oldest().bytes);
    } else {
      unconfirmed_.push_back(encode_envelope({server_, 0, Loss{*losses_.begin()}}));
      losses_.erase(losses_.begin());
    }
    set_envelope_number(unconfirmed_.back(), last_sent() + 1);
    unconfirmed_bytes_ += unconfirmed_.back().size();
  }
  return unconfirmed_[sent_++];
}

void Outbox::confirm(std::uint64_t number) {
  for (; confirmed_ < number && !unconfirmed_.empty(); ++confirmed_) {
    unconfirmed_bytes_ -= unconfirmed_.front().size();
    unconfirmed_.pop_front();
    if (sent_ > 0) --sent_;  // Otherwise it comes late, from an earlier connection.
  }
}

Outbox::Waiting Outbox::take_oldest() {
  Waiting oldest = std::move(waiting_.front());
  waiting_.pop_front();
  waiting_bytes_ -= oldest.bytes.size();
  return oldest;
}

void Outbox::drop_oldest() {
  note_loss(take_oldest().application);
  ++dropped_;
}

}  // namespace velocity::cluster
