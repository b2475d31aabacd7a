import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

decompress = zstd.decompress


def compress(content):
    """With a checksum, as DSH writes its frames."""
    return zstd.compress(content, options={zstd.CompressionParameter.checksum_flag: True})
