#include "instances/cli/trial/collector.h"

#include "core/base/text.h"
#include "core/http/authority.h"

namespace velocity::trial {
namespace {

constexpr std::uint16_t kVisitorPort = 49152;

std::uint16_t server_port_of(const Question& question) {
  return port_of(question.host).value_or(question.secure ? 443 : 80);
}

}  // namespace

Collector::Collector(Question question)
    : question_{std::move(question)},
      request_{.method = "GET",
               .target = question_.target,
               .host = question_.host,
               .fields = {{"Host", question_.host}}},
      endpoints_{.remote = {question_.remote_address, kVisitorPort},
                 .local = {"127.0.0.1", server_port_of(question_)},
                 .secure = question_.secure} {
  for (const auto& [name, value] : question_.headers) request_.fields.push_back({name, value});
}

Script Collector::script() {
  Script wanted{.document_root = question_.document_root,
                .name = question_.script_name,
                .path_info = question_.path_info,
                .alias_directory = question_.alias_directory,
                .aliased_name = question_.aliased_name,
                .by_cgi = question_.by_cgi,
                .variables = question_.variables,
                .ini_values = question_.ini_values,
                .site = question_.site};
  if (const std::string_view query = question_.rewritten_query; !query.empty()) {
    wanted.query = query.substr(1);
  }
  // Unlike start(), this sees no head that the server makes in the script's place.
  wanted.on_head = [this](const ResponseHead& head) {
    answer_.status = head.status;
    for (const auto& [name, value] : head.fields) {
      answer_.headers.push_back({std::string{name}, std::string{value}});
    }
  };
  return wanted;
}

void Collector::write(std::string_view bytes) {
  if (answer_.body.size() + bytes.size() > kBodyBytesMax) {
    outcome_ = fail("the body is larger than {} MiB", kBodyBytesMax / kMiB);
  } else {
    answer_.body += bytes;
  }
}

void Collector::finish() {
  answer_.time = Clock::now() - began_at_;
  if (answer_.status != 0) return;
  std::string_view refusal = answer_.body;
  outcome_ = fail("the server would answer {}", take_until(refusal, '\n'));
}

}  // namespace velocity::trial
