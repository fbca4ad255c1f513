// The certificates and policy that an instance's new connections start from. A renewal makes a new
// one, and a connection keeps its own alive while it needs it.
#pragma once

#include <functional>
#include <memory>

#include "core/base/result.h"

struct ssl_st;

namespace velocity::tls {

struct Secrets;

// What an authority asks for in ALPN, to check a challenge (RFC 8737).
inline constexpr std::string_view kChallengeProtocol = "acme-tls/1";

struct SslDeleter {
  void operator()(ssl_st* ssl) const;
};
using SslPointer = std::unique_ptr<ssl_st, SslDeleter>;

class Context {
  struct State;

 public:
  struct Options {
    bool http2 = false;
    bool offloads = false;
    // Yields the key authorization of the challenge that is under way for a name, or else "".
    std::function<std::string(std::string_view name)> find_challenge;
  };

  static Result<std::shared_ptr<const Context>> create(const Secrets& secrets, Options options);
  explicit Context(std::unique_ptr<State> state);
  ~Context();

  // A server's side of one connection, with no BIO yet. Null when memory is short.
  [[nodiscard]] SslPointer new_connection() const;
  // Whether to hand the keys to the kernel after the handshake.
  [[nodiscard]] bool offloads() const;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace velocity::tls
