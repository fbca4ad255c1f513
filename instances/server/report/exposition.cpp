#include "instances/server/report/exposition.h"

#include <iterator>

namespace velocity {
namespace {

// Each bucket is a series that Prometheus stores, so only these of the histograms' bounds are
// shown.
constexpr auto kPublishedBounds = [] {
  using namespace std::chrono_literals;
  return std::to_array<Duration>({10us,   25us, 50us,   100us, 250us, 500us, 1ms,
                                  2500us, 5ms,  10ms,   25ms,  50ms,  100ms, 250ms,
                                  500ms,  1s,   2500ms, 5s,    10s,   30s});
}();
static_assert(std::ranges::includes(Histogram::kBounds, kPublishedBounds));

}  // namespace

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string{name} + "=\"";
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  return text + '"';
}

void Exposition::family(std::string_view type, std::string_view name, std::string_view help) {
  name_ = name;
  fmt::format_to(std::back_inserter(text_), "# HELP velocity_{0} {1}\n# TYPE velocity_{0} {2}\n",
                 name, help, type);
}

void Exposition::buckets(std::string_view labels, const HistogramTotal& histogram) {
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    count += histogram.counts[i];
    const bool is_last = i == Histogram::kBounds.size();
    if (!is_last && !std::ranges::binary_search(kPublishedBounds, Histogram::kBounds[i])) continue;
    const std::string bound =
        is_last ? "+Inf" : fmt::format("{}", in_seconds(Histogram::kBounds[i]));
    sample(fmt::format(R"({}{}le="{}")", labels, labels.empty() ? "" : ",", bound), count,
           "_bucket");
  }
  sample(labels, in_seconds(histogram.sum), "_sum");
  sample(labels, count, "_count");
}

}  // namespace velocity
