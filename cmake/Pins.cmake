# The third-party libraries, at one version for every target.
#
#   URL, SHA256    upstream's archive
#   DEBIAN         the Debian source package whose .orig archive is the same file
#   DEBIAN_BINARY  instead of DEBIAN: a package that installs the sources in /usr/src/NAME
#   DEBIAN_SHA256  the hash of Debian's file, where it is not upstream's

pin(cmocka 1.1.7 DEBIAN cmocka
    URL https://cmocka.org/files/1.1/cmocka-1.1.7.tar.xz
    SHA256 810570eb0b8d64804331f82b29ff47c790ce9cd6b163e98d47a4807047ecad82)
pin(curl 8.23.0 DEBIAN curl
    URL https://curl.se/download/curl-8.23.0.tar.gz
    SHA256 e3de77cfa6367083c776a26647fc9f633b538c06c3baa73d931a252ac8f72b49)
pin(expat 2.8.3 DEBIAN expat
    URL https://github.com/libexpat/libexpat/archive/refs/tags/R_2_8_3.tar.gz
    SHA256 533659a16e0184035a99fd8e783f1ad61a887a7bf8586a8681740b9d7ed42389)
pin(libuv 1.50.0 DEBIAN libuv1
    URL https://github.com/libuv/libuv/archive/refs/tags/v1.50.0.tar.gz
    SHA256 ec9de6ecf2a780fd2afb3b007947d2cd57c3bb17f3b9e721a66774980d35cd4d)
pin(libyaml 0.2.5 DEBIAN libyaml
    URL https://github.com/yaml/libyaml/archive/refs/tags/0.2.5.tar.gz
    SHA256 fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e)
pin(llhttp 9.4.3 DEBIAN_BINARY libllhttp-source
    URL https://github.com/nodejs/llhttp/archive/refs/tags/release/v9.4.3.tar.gz
    SHA256 1eb813c7437b31a87496a1cd3ed79f00746720f5e7e29c79b42c02cb69f36c39
    DEBIAN_SHA256 8a70cbc1d310f51a7d5594d258eeb6ef57db6fbc1c58065407c203a03abadf2e)
pin(mbedtls 3.6.7 DEBIAN mbedtls
    URL https://github.com/Mbed-TLS/mbedtls/releases/download/mbedtls-3.6.7/mbedtls-3.6.7.tar.bz2
    SHA256 a7e8bcbec0e6f761b4af24f25677626b35f762f68eef79c08677a363212d11f6)
pin(protobuf-c 1.5.1 DEBIAN protobuf-c
    URL https://github.com/protobuf-c/protobuf-c/releases/download/v1.5.1/protobuf-c-1.5.1.tar.gz
    SHA256 20d1dc257da96f8ddff8be4dd9779215bbd0a6069ed53bbe9de38fa7629be06b)
pin(zlib 1.3.2 DEBIAN zlib
    URL https://zlib.net/fossils/zlib-1.3.2.tar.gz
    SHA256 bb329a0a2cd0274d05519d61c667c062e06990d72e125ee2dfa8de64f0119d16
    DEBIAN_SHA256 7b6903eb019983987b7112eccf90f1703f1c6c0e0cede36564bf611d19ca579d)
