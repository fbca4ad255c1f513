// Checks passwords on helper threads, since a good hash is slow on purpose, and remembers the right
// ones. There is one for each instance, which must live until the process exits.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <set>
#include <variant>
#include <vector>

#include "instances/server/exchange/exchange.h"
#include "instances/server/passwords/credentials.h"
#include "uring/helper_threads.h"

namespace velocity {

// One that is under way. All requests with the same credentials wait for the same check.
class PasswordCheck {
 public:
  // While `retry` runs, the verifier has the verdict.
  void await(std::weak_ptr<Retry> retry);

 private:
  friend class PasswordVerifier;

  std::string password_;
  std::string hash_;
  std::string client_;
  bool is_decoy_ = false;
  bool has_failed_ = false;
  std::vector<std::weak_ptr<Retry>> waiters_;
};

class PasswordVerifier {
 public:
  static constexpr unsigned kThreads = 2;
  static constexpr std::size_t kChecksMax = 256;  // Running or queued.
  static constexpr std::size_t kChecksOfClientMax = 16;
  static constexpr std::size_t kRememberedMax = 16'384;

  enum class Verdict { kRight, kWrong, kClientHasTooMany, kQueueIsFull };

  struct Attempt {
    const Credentials& credentials;
    std::string_view hash;    // A usable one.
    bool is_decoy;            // Then no password is right.
    std::string_view client;  // As in an Endpoint.
  };

  explicit PasswordVerifier(uring::Loop& loop);

  // A check must be awaited before the loop goes on.
  std::variant<Verdict, PasswordCheck*> verify(const Attempt& attempt);

 private:
  // A salted digest of the credentials and the hash, so a changed line of the file has another.
  using Key = std::array<unsigned char, 32>;
  using Checks = std::map<Key, PasswordCheck>;

  [[nodiscard]] std::optional<Key> key_of(const Attempt& attempt) const;
  void start_next();
  void conclude(Checks::iterator place, bool is_right);

  uring::HelperThreads helpers_;  // Its own, so that no read waits behind a hash.
  std::string salt_;
  std::set<Key> right_;
  Checks checks_;
  std::deque<Checks::iterator> queue_;
  unsigned running_ = 0;
};

}  // namespace velocity
