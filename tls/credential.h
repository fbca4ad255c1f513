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

struct Validity {
  std::time_t begins = 0;
  std::time_t ends = 0;
};

// The errors of both name the file and the fault.
Result<KeyPair> parse(const Credential& credential);
Result<Validity> read_validity(const Credential& credential);

// Such as "2031-05-04 12:00:00 UTC".
std::string describe_time(std::time_t time);

}  // namespace velocity::tls
