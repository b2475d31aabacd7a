from retry_noop._logs.lines import zstd

decompress = zstd.decompress


def compress(content):
    """With a checksum, as DSH writes its frames."""
    return zstd.compress(content, options={zstd.CompressionParameter.checksum_flag: True})
