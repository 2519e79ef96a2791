#include "store/cassandra/cluster/reach.h"

#include <netdb.h>

#include "store/cassandra/options.h"

#define TRANSLATOR "advanced.address-translator."

static bool read_list(dv_cql_endpoints *list, const dv_settings *driver, const char *which,
                      dv_arena *arena, dv_error *err)
{
    g_autofree char *path = g_strconcat("basic.load-balancing-policy.evaluator.", which, NULL);
    unsigned port = (unsigned)dv_setting_integer(driver, "basic.default-port");
    for (const char *const *item = dv_setting_list(driver, path); *item; item++) {
        dv_cql_place_name name;
        if (!dv_cql_split_place(*item, port, &name, arena))
            return dv_fail(err, "-%s: expected HOST or HOST:PORT for each node", which);
        if (!dv_cql_resolve(&name, list, arena, err))
            return dv_fail_within(err, "-%s", which);
    }
    return true;
}

bool dv_cql_read_reach(dv_cql_reach *reach, const dv_settings *driver, dv_arena *arena,
                       dv_error *err)
{
    const char *translator = dv_cql_class_name(dv_setting_text(driver, TRANSLATOR "class"));
    reach->by_reverse_lookup = g_strcmp0(translator, "Ec2MultiRegionAddressTranslator") == 0;
    if (g_strcmp0(translator, "FixedHostNameAddressTranslator") == 0) {
        reach->fixed_host = dv_setting_text(driver, TRANSLATOR "advertised-hostname");
        if (!reach->fixed_host)
            return dv_fail(err, "%s needs driver." TRANSLATOR "advertised-hostname", translator);
    }
    return read_list(&reach->allowed, driver, "allow", arena, err) &&
           read_list(&reach->denied, driver, "deny", arena, err);
}

bool dv_cql_translate(const dv_cql_reach *reach, dv_cql_endpoint *announced, dv_arena *arena,
                      dv_error *err)
{
    char found[NI_MAXHOST];
    const char *host = reach->fixed_host;
    if (reach->by_reverse_lookup && getnameinfo(&announced->address.any, sizeof announced->address,
                                                found, sizeof found, NULL, 0, NI_NAMEREQD) == 0)
        host = found;
    if (!host)
        return true;
    dv_cql_place_name name;
    dv_cql_endpoints addresses = {0};
    dv_error missing = {0};
    if (dv_cql_split_place(host, dv_cql_endpoint_port(announced), &name, arena) &&
        dv_cql_resolve(&name, &addresses, arena, &missing) && addresses.count > 0)
        *announced = addresses.items[0];
    else if (reach->fixed_host)
        return dv_fail(err, "driver." TRANSLATOR "advertised-hostname: cannot find the host %s",
                       host);
    return true;
}

bool dv_cql_may_use(const dv_cql_reach *reach, const dv_cql_endpoint *endpoint)
{
    return (reach->allowed.count == 0 || dv_cql_find_endpoint(&reach->allowed, endpoint)) &&
           !dv_cql_find_endpoint(&reach->denied, endpoint);
}
