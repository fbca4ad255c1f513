// What a trial sends to PHP, and all that comes back. Both own their text.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/protocol/ring.h"

namespace velocity::trial {

struct Header {
  std::string name;
  std::string value;
};

// A GET that has been routed to a script.
struct Question {
  std::string target;
  std::string document_root;
  std::string script_name;
  std::string path_info;
  std::string alias_directory;
  std::string aliased_name;
  std::string rewritten_query;  // As in a ScriptRequest.
  std::string variables;        // Likewise.
  std::string ini_values;
  bool by_cgi = false;
  std::uint16_t site = 0;
  std::string host = "localhost";
  bool secure = false;
  std::string remote_address = "127.0.0.1";
  std::vector<Header> headers;  // Besides Host.
};

// What a request had to load for itself, according to the worker's notes.
struct Loads {
  std::set<std::string> files;
  std::set<std::string> classes;
  std::set<std::string> patterns;
  Duration cost{};
};

struct Answer {
  int status = 0;
  std::vector<Header> headers;
  std::string body;
  Duration time{};  // From sending the request to the end of the response.
  Loads loads;
  std::optional<RewindCost> rewind;
  std::optional<std::string> retirement;  // Why the worker takes no further request.
};

}  // namespace velocity::trial
