#include "instances/server/compression/compressed_body.h"

#include "core/compression/coded_head.h"
#include "core/compression/policy.h"
#include "instances/server/compression/allowed_codings.h"
#include "instances/server/compression/compression.h"

namespace velocity {
namespace {

// Until its variant is ready, a body is compressed for each client, from a copy of its own.
constexpr std::size_t kStopgapBytesMax = 512 * kKiB;

}  // namespace

CompressedBody::CompressedBody(Compression& compression, std::shared_ptr<const FileContent> content,
                               std::function<void(std::size_t)> on_growth)
    : content_{std::move(content)} {
  if (!compression.is_on() || content_->bytes.size() < kCompressedBytesMin) return;
  variants_ =
      std::make_shared<CompressedVariants>(compression.maker(), VariantMaker::Storage::kMemory);
  variants_->on_growth(std::move(on_growth));
}

CompressedBody::~CompressedBody() {
  if (variants_) variants_->on_growth(nullptr);
}

void CompressedBody::send(Exchange& exchange, ResponseHead head) const {
  static CodedHead rewritten;  // Kept only for its capacity.
  if (head.status == 304) {
    exchange.start(variants_ ? rewritten.not_modified(head, exchange.request()) : head);
    return exchange.finish();
  }

  std::shared_ptr<const FileContent> body = content_;
  head.content_length = body->bytes.size();
  if (variants_ && is_compressible(head)) {
    const AcceptedCodings accepted = allowed_codings(exchange);
    auto variant =
        accepted.empty() ? nullptr : variants_->get({body, body->bytes.size()}, accepted.best());
    head = variant ? rewritten.coded(head, accepted.best(), variant->bytes.size())
                   : rewritten.plain(head);
    if (variant) {
      body = std::move(variant);
    } else if (!accepted.empty() && (!variants_->is_being_made(accepted.best()) ||
                                     body->bytes.size() > kStopgapBytesMax)) {
      exchange.record().may_be_compressed = false;
    }
  }
  const std::size_t length = body->bytes.size();
  exchange.start(head);
  exchange.write(std::move(body), 0, length);
  exchange.finish();
}

}  // namespace velocity
