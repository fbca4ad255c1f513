// A certificate chain with its private key, as text.
#pragma once

#include <ctime>
#include <string>

#include "core/base/result.h"

namespace velocity::tls {

struct KeyPair;

struct Pem {
  std::string file;  // For messages.
  std::string text;
};

// The two may be one file: each is searched for its own kind of block.
struct Credential {
  Pem chain;
  Pem key;
};

// The errors of both name the file and the fault.
Result<KeyPair> parse(const Credential& credential);
// Whether it can be served at `now`. Yields when it expires.
Result<std::time_t> check(const Credential& credential, std::time_t now);

// Such as "2031-05-04 12:00:00 UTC".
std::string describe_time(std::time_t time);

}  // namespace velocity::tls
