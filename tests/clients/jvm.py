"""Command lines for Java programs that use ZooKeeper's and Curator's jars."""

import os
from pathlib import Path

# These programs are small and short-lived, so starting fast matters more than peak speed.
LIGHT_JVM = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]


def classpath(*folders: Path) -> str:
    jars = os.environ.get("ZOOKEEPER_JARS", "")
    if not jars or not any(Path(jars).glob("zookeeper-*.jar")):
        raise RuntimeError("set ZOOKEEPER_JARS to a folder with ZooKeeper's and Curator's jars")
    return os.pathsep.join([*map(str, folders), str(Path(jars).resolve() / "*")])


def java(*folders: Path) -> list[str]:
    """The start of a command line, to be followed by properties and a main class."""
    return ["java", *LIGHT_JVM, "-cp", classpath(*folders)]
