#include "core/compression/coding.h"

#include <optional>

namespace velocity {
namespace {

// From what follows a coding's name. A weight that cannot be read counts as a refusal, since the
// plain bytes are always safe.
double weight_in(std::string_view parameters) {
  while (!parameters.empty()) {
    std::string_view parameter = take_until(parameters, ';');
    if (!equals_ignoring_case(trim(take_until(parameter, '=')), "q")) continue;
    const double weight = parse_number<double>(trim(parameter)).value_or(0);
    return weight >= 0 && weight <= 1 ? weight : 0;
  }
  return 1;
}

struct Weights {
  ByCoding<std::optional<double>> named;
  std::optional<double> identity;
  std::optional<double> others;

  void read(std::string_view list) {
    while (!list.empty()) {
      std::string_view element = take_until(list, ',');
      const std::string_view name = trim(take_until(element, ';'));
      const auto is = [name](std::string_view known) { return equals_ignoring_case(name, known); };
      if (is("br")) named[Coding::kBrotli] = weight_in(element);
      if (is("zstd")) named[Coding::kZstd] = weight_in(element);
      if (is("gzip") || is("x-gzip")) named[Coding::kGzip] = weight_in(element);
      if (is("identity")) identity = weight_in(element);
      if (is("*")) others = weight_in(element);
    }
  }

  [[nodiscard]] double of(Coding coding) const {
    return named[coding].value_or(others.value_or(0));
  }
};

}  // namespace

AcceptedCodings::AcceptedCodings(const RequestHead& request) {
  Weights weights;
  for (const Field& field : request.fields) {
    if (equals_ignoring_case(field.name, "Accept-Encoding")) weights.read(field.value);
  }
  const double plain = weights.identity.value_or(weights.others.value_or(0));
  for (const Coding coding : kCodings) {
    const double weight = weights.of(coding);
    if (weight <= 0 || weight < plain) continue;
    std::size_t place = count_++;
    for (; place > 0 && weights.of(codings_[place - 1]) < weight; --place) {
      codings_[place] = codings_[place - 1];
    }
    codings_[place] = coding;
  }
  favours_zstd_ = !empty() && weights.named[Coding::kZstd] == weights.of(best());
}

}  // namespace velocity
