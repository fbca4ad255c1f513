// A request that has ended, as a line of the access log.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/settings/application.h"
#include "instances/server/exchange/exchange.h"

namespace velocity {

class AccessLineFormatter {
 public:
  struct Request {
    Exchange& exchange;
    Time ended_at;
    // Only where there are several. Empty if the request is for none of them.
    std::optional<std::string_view> application;
  };

  explicit AccessLineFormatter(LogFormat format) : format_{format} {}

  // Shortens the client's texts if the line, with its end, would exceed `bytes_max`.
  void append(std::string& out, const Request& request, std::size_t bytes_max);

 private:
  void read_clock();
  void append_classic(std::string& out, Exchange& exchange, std::size_t text_bytes_max) const;
  void append_json(std::string& out, const Request& request, std::size_t text_bytes_max) const;

  LogFormat format_;
  std::chrono::sys_seconds second_;
  std::string second_text_;
  unsigned millisecond_ = 0;
};

}  // namespace velocity
