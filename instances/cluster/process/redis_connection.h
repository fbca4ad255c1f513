// One connection to Redis, with or without TLS. hiredis formats the commands and reads the replies.
// It does not carry them, because Debian 12's has no TLS. One thread uses it at a time.
#pragma once

#include <openssl/bio.h>
#include <openssl/ssl.h>

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/units.h"
#include "core/settings/redis_url.h"
#include "core/system/fd.h"

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis names it.

namespace velocity::cluster {

using TlsClient = std::shared_ptr<SSL_CTX>;

// It trusts the authorities in `roots`, or the system's if that is empty.
Result<TlsClient> make_tls_client(const std::string& roots);

class RedisConnection {
 public:
  using Command = std::initializer_list<std::string_view>;
  // The texts in a reply that is a list, and none for any other.
  using Reply = std::vector<std::string>;

  // These two wait, for at most `patience` at each step. `tls` is only for a secure URL.
  static Result<RedisConnection> open(const RedisUrl& url, const TlsClient& tls, Duration patience);
  Result<> call(Command command, Duration patience);

  // These never wait.
  void queue(Command command);
  Result<> flush();
  // Reads once, and is false if nothing has come.
  Result<bool> fill();
  // An error of Redis's own is an error here.
  Result<std::optional<Reply>> take_reply();

  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  [[nodiscard]] int fd() const { return socket_.borrow(); }

 private:
  struct Free {
    void operator()(BIO* stream) const;
    void operator()(redisReader* reader) const;
  };

  explicit RedisConnection(Fd socket);

  Result<> start_tls(const std::string& host, const TlsClient& tls, Time deadline);
  [[nodiscard]] bool wait(Time deadline) const;

  Fd socket_;
  std::unique_ptr<BIO, Free> stream_;
  std::unique_ptr<redisReader, Free> reader_;
  std::string unsent_;
  std::size_t bytes_without_reply_ = 0;
};

}  // namespace velocity::cluster
