//! Server lines as operators and reconfig requests write them.

use zookery_config::Server;

#[test]
fn each_form_has_one_canonical_line() {
    for (line, canonical) in [
        ("server.1=a:2888:3888", "server.1=a:2888:3888:participant"),
        (" server.0 = a:1:2:Observer ; 2181 ", "server.0=a:1:2:observer;0.0.0.0:2181"),
        ("server.300=[::1]:1:2;[fe80::1%eth0]:3", "server.300=[::1]:1:2:participant;[fe80::1%eth0]:3"),
        ("server.1=a:1:2|b:3:4:observer;c:5", "server.1=a:1:2:observer;c:5"),
        ("server.1=zoo_1:1:2;", "server.1=zoo_1:1:2:participant"),
    ] {
        assert_eq!(line.parse::<Server>().unwrap().to_string(), canonical);
    }
}

#[test]
fn malformed_lines_get_one_short_line_of_error() {
    let long_host = format!("server.1={}:1:2", "a".repeat(256));
    let huge = "\n".repeat(100_000);
    for line in [
        "server.-1=a:1:2",
        "member.1=a:1:2",
        "server.1=:1:2",
        "server.1=::1:1:2",
        "server.1=[::1:1:2",
        "server.1=a b:1:2",
        "server.1=a\nskipACL=yes:1:2",
        "server.1=a\\:1:2",
        "server.1=a:0:2",
        "server.1=a:1:65536",
        "server.1=a:1:2:leader",
        "server.1=a:1:2:observer:3",
        "server.1=a:1:2|b",
        "server.1=a:1:2;b\0:3",
        "server.1=a:1:2;2181;2281",
        &long_host,
        &huge,
    ] {
        let message = line.parse::<Server>().unwrap_err().to_string();
        assert!(message.len() < 600 && !message.contains(char::is_control), "{message}");
    }
}
