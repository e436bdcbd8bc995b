# shellcheck shell=sh
# Runs the workload that it is given in a worker of nginx, as a timer's coroutine.

# nginx looks its user up, and a Debian tree has no such files.
[ -e /etc/passwd ] || echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
[ -e /etc/group ] || echo 'root:x:0:' >/etc/group
settings=/tmp/stackproof-nginx.$$
echo "
load_module /usr/lib/nginx/modules/ndk_http_module.so;
load_module /usr/lib/nginx/modules/ngx_http_lua_module.so;
daemon off;
user root;
pid $settings.pid;
env STACKPROOF_REPORTS;
events {}
http {
  access_log off;
  client_body_temp_path /tmp;
  fastcgi_temp_path /tmp;
  proxy_temp_path /tmp;
  scgi_temp_path /tmp;
  uwsgi_temp_path /tmp;
  lua_package_path '/stackproof/?.lua;;';
  init_worker_by_lua_block {
    ngx.timer.at(0, function()
      ngx.log(ngx.ERR, select(2, pcall(assert(loadfile('$1')))))
      os.execute('kill $$')
    end)
  }
}" >"$settings"
exec /usr/sbin/nginx -e stderr -c "$settings"
