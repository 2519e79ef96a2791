#!/bin/bash
# Serves DIR/files over HTTP and HTTPS on loopback, in the foreground. DIR/cert.pem is its
# certificate. Below /slow/ each connection is throttled, and /private/ needs ann:p/w.
set -euo pipefail
dir=${1:?usage: $0 DIR HTTP_PORT HTTPS_PORT} http=${2:?} https=${3:?}

mkdir -p "$dir/files"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$dir/key.pem" -out "$dir/cert.pem"
echo 'ann:{PLAIN}p/w' >"$dir/users"
cat >"$dir/nginx.conf" <<END
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log access.log;
    sendfile on;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {
        listen 127.0.0.1:$http;
        listen 127.0.0.1:$https ssl;
        ssl_certificate cert.pem;
        ssl_certificate_key key.pem;
        root files;
        location /slow/ { alias files/; limit_rate 8m; }
        location /whole/ { alias files/; max_ranges 0; }
        location /chunked/ { alias files/; ssi on; ssi_types *; }
        location /private/ { alias files/; auth_basic test; auth_basic_user_file users; }
        location /busy/ { return 503; }
        location /loop/ { return 302 /loop/; }
        location /moved/ { rewrite ^/moved(.*) /private\$1 redirect; }
        location /plain/ { return 302 http://127.0.0.1:$http/a.csv; }
    }
}
END
PATH=$PATH:/usr/sbin exec nginx -p "$dir/" -c nginx.conf -e stderr
