#include "instances/acme/conversation/documents.h"

#include <algorithm>

namespace velocity::acme {
namespace {

constexpr int kDepthMax = 16;

}  // namespace

Json document_in(const Response& response) {
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth <= kDepthMax;
  };
  return Json::parse(response.body, is_shallow, /*allow_exceptions=*/false);
}

const Json& member_of(const Json& object, const char* name) {
  static const Json kNothing;
  const auto found = object.find(name);
  return found != object.end() ? *found : kNothing;
}

std::string text_of(const Json& object, const char* name) {
  const Json& member = member_of(object, name);
  return member.is_string() ? member.get<std::string>() : "";
}

std::optional<std::time_t> time_of(const Json& object, const char* name) {
  const std::string text = text_of(object, name);
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  std::tm zone{};
  rest = ::strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  return ::timegm(&parts) - zone.tm_gmtoff;
}

Problem problem_in(const Json& document) {
  Problem problem{.reason = text_of(document, "detail"), .type = text_of(document, "type")};
  problem.type.erase(0, problem.type.rfind(':') + 1);
  if (problem.reason.empty()) problem.reason = "no reason is given";
  if (!problem.type.empty()) problem.reason += fmt::format(" ({})", problem.type);
  return problem;
}

}  // namespace velocity::acme
