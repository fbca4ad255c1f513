#include "instances/acme/process/https_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>

#include "core/base/units.h"

namespace velocity::acme {
namespace {

constexpr long kRequestSecondsMax = 30;
constexpr std::size_t kResponseBytesMax = kMiB;

// Any other result than the size ends the transfer.
std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t size, void* into) {
  auto& body = *static_cast<std::string*>(into);
  if (body.size() + size > kResponseBytesMax) return 0;
  body.append(bytes, size);
  return size;
}

std::string field_of(CURL* curl, const char* name) {
  curl_header* field = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &field) == CURLHE_OK ? field->value : "";
}

}  // namespace

HttpsClient::HttpsClient(std::string roots)
    : roots_{std::move(roots)}, curl_{curl_easy_init(), curl_easy_cleanup} {}

Result<Response> HttpsClient::fetch(const Request& request) {
  CURL* curl = curl_.get();
  if (curl == nullptr) return fail("cannot set up libcurl");
  curl_easy_reset(curl);

  Response response;
  std::array<char, CURL_ERROR_SIZE> error{};
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "velocity/" VELOCITY_VERSION " libcurl");
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, kRequestSecondsMax);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  if (!roots_.empty()) {
    curl_blob roots{roots_.data(), roots_.size(), CURL_BLOB_COPY};
    curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &roots);
    curl_easy_setopt(curl, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }

  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> fields{
      curl_slist_append(nullptr, "Content-Type: application/jose+json"), curl_slist_free_all};
  if (request.method == Request::Method::kHead) curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.method == Request::Method::kPost) {
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, fields.get());
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  }

  const CURLcode outcome = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
  if (outcome == CURLE_WRITE_ERROR) return fail("the answer from {} is over 1 MB", request.url);
  if (outcome != CURLE_OK) {
    return fail("cannot reach {}: {}", request.url,
                error.front() != '\0' ? error.data() : curl_easy_strerror(outcome));
  }

  curl_off_t retry_after = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
  response.retry_after = Seconds{std::max<curl_off_t>(retry_after, 0)};
  response.location = field_of(curl, "Location");
  response.nonce = field_of(curl, "Replay-Nonce");
  return response;
}

}  // namespace velocity::acme
