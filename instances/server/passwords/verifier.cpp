#include "instances/server/passwords/verifier.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <random>

#include "core/base/address_range.h"
#include "instances/server/passwords/password_hash.h"

namespace velocity {

void PasswordCheck::await(std::weak_ptr<Retry> retry) {
  // Clients may come and go all through a slow check.
  if (waiters_.size() == waiters_.capacity())
    std::erase_if(waiters_, [](const std::weak_ptr<Retry>& each) { return each.expired(); });
  waiters_.push_back(std::move(retry));
}

PasswordVerifier::PasswordVerifier(uring::Loop& loop) : helpers_{loop} {
  std::random_device random;
  salt_ = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

std::variant<PasswordVerifier::Verdict, PasswordCheck*> PasswordVerifier::verify(
    const Attempt& attempt) {
  if (attempt.credentials.password.size() > kPasswordBytesMax) return Verdict::kWrong;
  const std::optional<Key> key = key_of(attempt);
  if (!key) return Verdict::kWrong;
  if (right_.contains(*key)) return Verdict::kRight;
  if (const auto found = checks_.find(*key); found != checks_.end()) {
    if (found->second.has_failed_) return Verdict::kWrong;
    return &found->second;
  }

  std::string client = network_of(attempt.client);
  const auto is_clients = [&](const auto& entry) { return entry.second.client_ == client; };
  if (std::cmp_greater_equal(std::ranges::count_if(checks_, is_clients), kChecksOfClientMax))
    return Verdict::kClientHasTooMany;
  if (checks_.size() >= kChecksMax) return Verdict::kQueueIsFull;

  const auto place = checks_.try_emplace(*key).first;
  PasswordCheck& check = place->second;
  check.password_ = attempt.credentials.password;
  check.hash_ = attempt.hash;
  check.client_ = std::move(client);
  check.is_decoy_ = attempt.is_decoy;
  queue_.push_back(place);
  start_next();
  return &check;
}

// Neither a hash nor a name holds a colon, so no two attempts give one text.
std::optional<PasswordVerifier::Key> PasswordVerifier::key_of(const Attempt& attempt) const {
  const auto& [user, password] = attempt.credentials;
  const std::string text =
      fmt::format("{}:{}:{}:{}:{}", salt_, attempt.is_decoy, attempt.hash, user, password);
  Key key{};
  if (EVP_Digest(text.data(), text.size(), key.data(), nullptr, EVP_sha256(), nullptr) != 1)
    return std::nullopt;
  return key;
}

void PasswordVerifier::start_next() {
  if (queue_.empty() || running_ == kThreads) return;
  const Checks::iterator place = queue_.front();
  queue_.pop_front();
  ++running_;
  const auto matches = std::make_shared<bool>(false);
  helpers_.run_to_end([matches, password = std::move(place->second.password_),
                       hash = place->second.hash_] { *matches = hashes_to(password, hash); },
                      [this, place, matches] {
                        --running_;
                        start_next();
                        conclude(place, *matches && !place->second.is_decoy_);
                      });
}

void PasswordVerifier::conclude(Checks::iterator place, bool is_right) {
  if (is_right) {
    if (right_.size() >= kRememberedMax) right_.erase(right_.begin());  // Keys are in no order.
    right_.insert(place->first);
  }
  PasswordCheck& check = place->second;
  check.has_failed_ = !is_right;
  for (const std::weak_ptr<Retry>& waiter : std::exchange(check.waiters_, {})) {
    if (const auto retry = waiter.lock()) (*retry)();
  }
  checks_.erase(place);
}

}  // namespace velocity
